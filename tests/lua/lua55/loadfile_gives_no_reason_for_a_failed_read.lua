print(loadfile("."))
print(pcall(dofile, "."))
print(loadfile("no such file"))
