"""An MCP server on stdio that lists the tools in its argument as they are. Each answers with its argument `result`."""

import json
import sys


def answer(method, params):
    if method == "initialize":
        about = {"name": "loose", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}}
    if method == "tools/list":
        return {"result": {"tools": json.loads(sys.argv[1])}}
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "No such method."}}
    if "wrong" in (arguments := params.get("arguments", {})):
        return {"error": {"code": -32602, "message": "There is no argument `wrong`."}}
    return {"result": arguments.get("result", {"content": [{"type": "text", "text": f"I am {params['name']}."}]})}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"]} | answer(request["method"], request.get("params"))
            print(json.dumps(reply), flush=True)
