print(loadstring "local a return a?.b.c, a?.b[error()], a?.b().c.d"())
print(pcall(loadstring("local a return (a?.b).c", "=s")))
