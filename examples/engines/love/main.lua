-- LÖVE's ParticleSystem, for `partsort check emitter`. It tells no positions, so the particles are
-- drawn, each into a pixel of its own, with its x as the colour.
local SIDE = 128
local canvas = love.graphics.newCanvas(SIDE, SIDE, {format = "r32f"})
local sprite = love.graphics.newImage(love.image.newImageData(1, 1))
love.graphics.setBlendMode("replace", "premultiplied")
love.graphics.setShader(love.graphics.newShader(([[#pragma language glsl3
  varying float travelled;
  #ifdef VERTEX
  vec4 position(mat4 projection, vec4 vertex) {
    int particle = love_VertexID / 4, corner = love_VertexID % 4;
    travelled = vertex.x;
    return projection * vec4(particle % SIDE + corner / 2, particle / SIDE + corner % 2, 0, 1);
  }
  #else
  vec4 effect(vec4 color, Image image, vec2 uv, vec2 pixel) { return vec4(travelled, 0, 0, 1); }
  #endif]]):gsub("SIDE", SIDE), nil))

local function distances(system)
  canvas:renderTo(function() love.graphics.draw(system) end)
  local pixels, list = canvas:newImageData(), {}
  for i = 0, system:getCount() - 1 do
    list[i + 1] = ("%.9g"):format(pixels:getPixel(i % SIDE, math.floor(i / SIDE)))
  end
  pixels:release()
  return table.concat(list, ",")
end

local system, clock_us
for request in io.lines() do
  local rate, end_us = request:match('"rate": (%d+)'), request:match('"end_us": (%d+)')
  if rate then
    if system then system:release() end
    system, clock_us = love.graphics.newParticleSystem(sprite, SIDE * SIDE), 0
    system:setEmissionRate(tonumber(rate))
    system:setParticleLifetime(1e6)
    system:setSpeed(1)
    system:setSizes(0) -- so that all four corners are at the particle
    print("{}")
  else
    system:update((end_us - clock_us) / 1e6)
    clock_us = end_us
    print('{"distances": [' .. distances(system) .. "]}")
  end
  io.flush()
end
love.event.quit()
