local values = { 0.0, -0.0, 0.5, 1.5, 2.5, 9.5, 0.1, 0.09999999, 0.0001, 0.00009999999, 0.00099999951, 1 / 3, -12.625, 100.0,
  99999.95, 999999.4, 999999.5, 1e6, 123456789.125, 1e14, 1e15, 2.0 ^ 63, 1e300, 5e-324, 1 / 0 }
for _, value in ipairs(values) do
  print(("%g|%.0g|%.1g|%.3g|%.14g|%.17g|%.30g|%+10g|%-10g|%010g|%#.3g|%G"):format(value, value, value, value, value, value,
    value, value, value, value, value, value))
end
