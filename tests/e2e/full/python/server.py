"""A FastMCP server whose tools ask for a name, each in the way of one era."""

from fastmcp import Context, FastMCP
from mcp.types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult

server = FastMCP("greeter")


@server.tool
async def greet(ctx: Context) -> str:
    answer = await ctx.elicit("Who are you?", response_type=str)
    return f"Hello, {answer.data}"


@server.tool
async def part(ctx: Context) -> str | InputRequiredResult:
    if ctx.input_responses:
        return f"Goodbye, {ctx.input_responses['name'].content['value']}"
    schema = {"type": "object", "properties": {"value": {"type": "string"}}}
    form = ElicitRequestFormParams(message="Who are you?", requested_schema=schema)
    return InputRequiredResult(input_requests={"name": ElicitRequest(params=form)})


# The banner would look for a newer release.
server.run(show_banner=False)
