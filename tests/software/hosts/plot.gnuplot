set terminal lua tikz
set title "A wave"
set samples 2000
plot sin(x) * x with lines, cos(x) with points
