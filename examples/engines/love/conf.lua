function love.conf(settings)
  settings.modules.audio, settings.modules.sound = false, false
end
