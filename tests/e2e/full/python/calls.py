"""Calls tools with the official Python SDK, and prints the text of each result as JSON.

Usage: calls.py (legacy | 2026-07-28) CALLS COMMAND ARGUMENT...
CALLS is a JSON array of names and arguments. Each form is answered with "Ada".
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult


async def answer(_context, _form):
    return ElicitResult(action="accept", content={"value": "Ada"})


async def main(mode, calls, command, *args):
    server = StdioServerParameters(command=command, args=list(args), env=dict(os.environ))
    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        await client.list_tools()
        results = [await client.call_tool(*call) for call in json.loads(calls)]
    print(json.dumps([result.content[0].text for result in results]))


asyncio.run(main(*sys.argv[1:]))
