-- LÖVE's ParticleSystem, for `partsort check emitter`. It tells no positions, so the particles are
-- drawn, each into a pixel of its own, with the middle of its quad as the colour.
local SIDE = 72 -- so there is room for 5,184 particles
local LIFETIME = 64 -- seconds, which is longer than any run
local canvas = love.graphics.newCanvas(SIDE, SIDE, {format = "rg32f"})
local sprite = love.graphics.newImage(love.image.newImageData(1, 1))
love.graphics.setBlendMode("replace", "premultiplied")
love.graphics.setShader(love.graphics.newShader(([[#pragma language glsl3
  varying vec2 place;
  #ifdef VERTEX
  vec4 position(mat4 projection, vec4 vertex) {
    int particle = love_VertexID / 4, corner = love_VertexID % 4;
    place = vertex.xy;
    return projection * vec4(particle % SIDE + corner / 2, particle / SIDE + corner % 2, 0, 1);
  }
  #else
  vec4 effect(vec4 color, Image image, vec2 uv, vec2 pixel) { return vec4(place, 0, 1); }
  #endif]]):gsub("SIDE", SIDE), nil))

-- The x and the y of each quad's middle, as two lists for JSON.
local function middles(system, x_unit)
  canvas:renderTo(function() love.graphics.draw(system) end)
  local pixels, xs, ys = canvas:newImageData(), {}, {}
  for i = 0, system:getCount() - 1 do
    local x, y = pixels:getPixel(i % SIDE, math.floor(i / SIDE))
    xs[i + 1], ys[i + 1] = ("%.9g"):format(x * x_unit), ("%.9g"):format(y)
  end
  pixels:release()
  return table.concat(xs, ","), table.concat(ys, ",")
end

local function start(rate)
  local system = love.graphics.newParticleSystem(sprite, SIDE * SIDE)
  system:setEmissionRate(rate)
  system:setParticleLifetime(LIFETIME)
  system:setSpeed(1)
  system:setDirection(math.pi / 2)
  -- A quad has no height, and grows along x with age, so that its middle moves a unit a second.
  system:setQuads(love.graphics.newQuad(0, 0, 2, 0, 1, 1))
  system:setOffset(0, 0)
  system:setSizes(0, LIFETIME)
  return system
end

local system, clock_us
for request in io.lines() do
  local op, end_us = request:match('"op": "(%a+)"'), request:match('"end_us": (%d+)')
  if op == "emitter" then
    if system then system:release() end
    system, clock_us = start(tonumber(request:match('"rate": (%d+)'))), 0
    print('{"can_trail": true}')
  elseif op == "trail" then
    system:setSizes(0)
    system:setSpeed(0)
    system:moveTo(end_us / 1e6, 0)
    system:update((end_us - clock_us) / 1e6)
    print(('{"trail": [%s]}'):format((middles(system, 1))))
  else
    system:update((end_us - clock_us) / 1e6)
    print(('{"ages_us": [%s], "distances": [%s]}'):format(middles(system, 1e6)))
  end
  clock_us = end_us or 0
  io.flush()
end
love.event.quit()
