local request, sum = lighty.r, 0
local count = tonumber(request.req_attr["uri.query"])
for i = 1, count do sum = sum + i % 7 end
request.resp_header["Content-Type"] = "text/plain"
request.resp_body:set { ("%s %d %s\n"):format(request.req_attr["uri.path"], sum, lighty.c.hexenc "ok") }
return 200
