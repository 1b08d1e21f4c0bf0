"""A server of the official SDK, which has no mark by which its way of asking could be known."""

from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server = MCPServer("greeter")


class Name(BaseModel):
    value: str


@server.tool()
async def greet(ctx: Context) -> str:
    answer = await ctx.elicit("Who are you?", Name)
    return f"Hello, {answer.data.value}"


server.run()
