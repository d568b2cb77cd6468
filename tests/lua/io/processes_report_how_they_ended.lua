local show = require("show").show
local pipe <close> = assert(io.popen("echo out; exit 3"))
show(pipe.read, pipe, "a")
show(pipe.close, pipe)
show(io.popen, "true", "rw")
show(os.execute)
show(os.execute, "exit 0")
show(os.execute, "kill -9 $$")
