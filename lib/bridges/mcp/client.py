"""Play a served study from a shell. It needs only Python, so copy it to wherever the agent works.

    export ASTRA_AGENT_URL=... ASTRA_AGENT_TOKEN=...    # lib.serve_agent prints both
    python3 client.py start
    python3 client.py act '{"reason": "rise", "position": [0.4, 0, 0.3], "steps": 5}'

With - in place of the arguments, they are read from standard input. Images are saved in ./images.
"""

import base64
import hashlib
import json
import os
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

URL_VARIABLE, TOKEN_VARIABLE = "ASTRA_AGENT_URL", "ASTRA_AGENT_TOKEN"


def main(tool: str, arguments: str = "{}") -> None:
    call = {"name": tool, "arguments": json.loads(sys.stdin.read() if arguments == "-" else arguments)}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers["Authorization"] = f"Bearer {os.environ[TOKEN_VARIABLE]}"
    # The server is on this machine, and a proxy must not see its token.
    with build_opener(ProxyHandler({})).open(Request(os.environ[URL_VARIABLE], body, headers)) as response:
        answer = json.load(response)
    if "error" in answer:
        sys.exit(answer["error"]["message"])
    for block in answer["result"]["content"]:
        if block["type"] == "text":
            print(block["text"])
        else:
            image = base64.b64decode(block["data"])
            path = Path("images", f"{hashlib.sha256(image).hexdigest()[:8]}.jpg").resolve()
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(image)
            print(f"[image: {path}]")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or not {URL_VARIABLE, TOKEN_VARIABLE} <= os.environ.keys():
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except ValueError as error:
        sys.exit(f"Nothing was sent: the arguments are not valid JSON ({error}).")
    except OSError as error:
        sys.exit(f"The server did not answer ({error}). If any episode is left, call start.")
