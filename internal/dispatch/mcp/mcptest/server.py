# An MCP server on its standard streams, or with a port as its argument over HTTP. It needs no library.
import hashlib, http.server, json, os, subprocess, sys

calls = 0


def answer(request, authorization=""):
    global calls
    if "id" not in request:
        return None
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if request["method"] == "initialize":
        reply["result"] = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "test", "version": "1"}}
    elif request["method"] == "tools/list":
        reply["result"] = {"tools": [
            {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
            for name in ["sh", "count", "die", "who.am.i"]]}
    elif request["method"] == "tools/call":
        calls += 1
        name = request["params"]["name"]
        if name == "die":
            sys.exit("last words")
        elif name == "sh":
            text = subprocess.getoutput("exec </dev/null; " + request["params"]["arguments"]["command"])
        elif name == "count":
            text = f"call {calls}"
        else:
            text = f"{authorization} {hashlib.sha256(authorization.encode()).hexdigest()}"
        reply["result"] = {"content": [{"type": "text", "text": text}]}
    elif os.environ.get("FRAIL"):
        sys.exit("unknown method")
    else:
        reply["error"] = {"code": -32601, "message": "unknown method"}
    return json.dumps(reply)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(405)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if request.get("params", {}).get("name") == "sh":
            return self.send_error(403)
        reply = answer(request, self.headers.get("Authorization", ""))
        self.send_response(200 if reply else 202)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write((reply or "").encode())


if len(sys.argv) > 1:
    http.server.HTTPServer(("", int(sys.argv[1])), Handler).serve_forever()
print("A banner, which is no message.", flush=True)
for line in sys.stdin:
    if reply := answer(json.loads(line)):
        print(reply, flush=True)
