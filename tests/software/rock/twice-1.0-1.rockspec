package = "twice"
version = "1.0-1"
source = { url = "file://." }
description = { license = "MIT" }
build = { type = "builtin", modules = { twice = "twice.c" } }
