-- Balls and boxes fall in front of a picture that a thread has painted. After a fixed number of steps the game prints where
-- they lie and a digest of the screen, which it also saves if it is given a file's name.
local STEPS_A_FRAME, FRAMES = 12, 20
local world, backdrop, picture_name
local fixtures, contacts, frames = {}, 0, 0

local function add(kind, x, y, shape)
  local fixture = love.physics.newFixture(love.physics.newBody(world, x, y, kind), shape)
  fixture:setRestitution(0.3)
  fixture:setUserData { hue = #fixtures % 7 / 7 }
  fixtures[#fixtures + 1] = fixture
end

function love.load(arguments)
  picture_name = arguments[1]
  local image, finished = love.image.newImageData(480, 320), love.thread.newChannel()
  love.thread.newThread("painter.lua"):start(image, finished)
  print("painted", assert(finished:demand(60)).steps)
  image:mapPixel(function(x, _, red, green, blue) return red + x / 2000, green, blue, 1 end)
  backdrop = love.graphics.newImage(image)

  world = love.physics.newWorld(0, 300)
  world:setCallbacks(function(first) contacts = contacts + (first:getUserData().hue and 1) end)
  add("static", 240, 310, love.physics.newRectangleShape(480, 20))
  for _, x in ipairs { 0, 480 } do add("static", x, 160, love.physics.newRectangleShape(20, 320)) end
  for i = 1, 60 do
    local shape = i % 3 == 0 and love.physics.newRectangleShape(26, 18) or love.physics.newCircleShape(8 + i % 7)
    add("dynamic", 40 + i * 37 % 400, 200 - i * 8, shape)
  end
  -- LÖVE turns its own exceptions into errors.
  print(pcall(love.image.newImageData, -1, 1))
end

function love.update()
  for _ = 1, STEPS_A_FRAME do world:update(1 / 60) end
  frames = frames + 1
end

local function finish(screen)
  local x, y = fixtures[#fixtures]:getBody():getPosition()
  print(("contacts %d, last at %.2f %.2f"):format(contacts, x, y))
  print("screen", love.data.encode("string", "hex", love.data.hash("md5", screen)))
  if picture_name then assert(io.open(picture_name, "wb")):write(screen:encode("png"):getString()) end
  love.event.quit()
end

function love.draw()
  love.graphics.setColor(1, 1, 1)
  love.graphics.draw(backdrop)
  love.graphics.print(contacts .. " contacts", 20, 10)
  for _, fixture in ipairs(fixtures) do
    local body, shape, hue = fixture:getBody(), fixture:getShape(), fixture:getUserData().hue
    love.graphics.setColor(1, hue, 1 - hue)
    if shape:getType() == "circle" then
      love.graphics.circle("fill", body:getX(), body:getY(), shape:getRadius())
    else
      love.graphics.polygon("fill", body:getWorldPoints(shape:getPoints()))
    end
  end
  if frames == FRAMES then love.graphics.captureScreenshot(finish) end
end

-- The usual handler shows the error in the window, and waits.
function love.errorhandler(message)
  print(debug.traceback(message))
  os.exit(1)
end
