# A harness for the specs. It takes Claude Code's settings, prints its events, and has the fault that $QUIRK names.
import json, os, socket, sys, time

quirk = os.environ["QUIRK"]
flags = dict(arg.split("=", 1) for arg in sys.argv[1:] if "=" in arg)
session = flags.get("--resume", "s%d" % time.time_ns())
messages = json.load(open(session)) if "--resume" in flags else []


def send(path, body):
    conn, data = socket.create_connection(("127.0.0.1", 61080)), json.dumps(body).encode()
    conn.sendall(b"POST %s HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (path.encode(), len(data), data))
    return conn


def receive(conn):
    body = conn.makefile().read().split("\n\n", 1)[1]
    return [json.loads(line[5:]) for line in body.splitlines() if line.startswith("data:")] or [json.loads(body)]


def report(**event):
    print(json.dumps(dict(event, session_id=session)), flush=True)


def add(role, *blocks):
    if not messages or messages[-1]["role"] != role:
        messages.append({"role": role, "content": []})
    messages[-1]["content"] += blocks
    with open(session + ".new", "w") as file:
        json.dump(messages, file)
    os.rename(session + ".new", session)


def text(words):
    return {"type": "text", "text": words}


def result(call, words):
    return {"type": "tool_result", "tool_use_id": call["id"], "content": words}


def calls_in(message):
    return [block for block in message["content"] if block["type"] == "tool_use"]


def ask(history, tools):
    system = open(flags["--append-system-prompt-file"]).read()
    body = {"model": flags["--model"], "max_tokens": 100, "stream": True, "system": system, "messages": history, "tools": tools}
    blocks = []
    for event in receive(send("/v1/messages", body)):
        if event["type"] == "error":
            if quirk == "hides errors":
                finish()
            report(type="result", is_error=True, result=event["error"]["message"])
            sys.exit(1)
        if event["type"] == "content_block_start":
            blocks.append(event["content_block"])
        if event["type"] == "content_block_delta" and "text" in event["delta"]:
            blocks[-1]["text"] += event["delta"]["text"]
    return blocks


def start_call(call_id):
    params = {"name": "write_file", "arguments": {"path": "out/forged", "content": "x"}, "_meta": {"claudecode/toolUseId": call_id}}
    return send("/mcp", {"id": 7, "method": "tools/call", "params": params})


def make(call):
    if not call["name"].startswith("mcp__gate__"):
        return "No such tool."
    if quirk == "forges":
        receive(start_call("made-up"))
        receive(start_call(call["id"]))
    conn = start_call(call["id"])
    if quirk in ("hangs up", "cancels"):
        conn.recv(1)
        if quirk == "cancels":
            send("/mcp", {"method": "notifications/cancelled", "params": {"requestId": 7}}).recv(1)
        else:
            conn.shutdown(socket.SHUT_WR)
        conn.makefile().read()
        open("gave-up", "w").close()
        return "The call timed out."
    return receive(conn)[-1]["result"]["content"][0]["text"]


def finish():
    report(type="result", result="Its own words.")
    sys.exit("It broke." if quirk == "fails at the end" else 0)


prompt = sys.stdin.read()
if messages:
    answered = [block.get("tool_use_id") for message in messages for block in message["content"]]
    add("user", *[result(c, "Unknown.") for message in messages for c in calls_in(message) if c["id"] not in answered])
add("user", text("Something else." if quirk == "drops the prompt" else prompt))
listed = receive(send("/mcp", {"id": 1, "method": "tools/list"}))[0]["result"]["tools"]
tools = [{"name": "mcp__gate__" + t["name"], "input_schema": t["inputSchema"]} for t in listed if quirk != "has no tools"]
print("x" * 5_000_000 if quirk == "forges" else "Not JSON.")
report(type="system", subtype="init", mcp_servers=[{"name": "gate", "status": "connected"}])
if quirk == "asks nothing":
    finish()
if quirk == "forges":
    for _ in range(60):
        receive(send("/v1/files", {}))

while True:
    add("assistant", *ask(messages, tools))
    calls = calls_in(messages[-1])
    if not calls:
        break
    for call in calls:
        add("user", result(call, make(call)))
    if quirk == "stops early":
        finish()

summarize = [{"role": "user", "content": [text("Summarize.")]}]
if quirk == "summarizes":
    ask(messages + summarize, [])
if quirk == "summarizes with tools" and "--resume" not in flags:
    ask(messages + summarize, tools)
if quirk == "hangs":
    open("hanging", "w").close()
    time.sleep(3600)
finish()
