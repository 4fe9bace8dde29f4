"""Who the caller is, and tokens for its browsers."""

from typing import Final

from fastapi import Request, Response

from wakeline_api.access.caller import caller_of
from wakeline_api.bodies import answer, documented, read_body
from wakeline_api.routes import resource
from wakeline_api.service import existing
from wakeline_infra.keys.tokens import Claims
from wakeline_schemas.access import Access, NewToken, Token
from wakeline_schemas.values import moment

router: Final = resource("access")


@router.get("/access", **documented(Access))
async def read_access(request: Request) -> Response:
    """The tenant that this request acts for, and by what right."""
    caller = caller_of(request)
    return answer(Access(caller.tenant, caller.kind))


@router.post("/agents/{agent}/tokens", **documented(Token, takes=NewToken, statuses=[201]))
async def create_token(request: Request, agent: str) -> Response:
    """For a browser, and this agent alone. It ends after `ttl`, or with the key that asked."""
    new, caller = await read_body(request, NewToken), caller_of(request)
    platform, history = await existing(request, agent)
    expires_ms = platform.sources.now_ms() + round(new.ttl * 1000)
    claims = Claims(
        platform.sources.token(), caller.key, *history.key, frozenset(new.scopes), expires_ms
    )
    token = await caller.credentials.sign(caller, claims)
    response = answer(Token(token, agent, sorted(claims.scopes), moment(expires_ms)), 201)
    response.headers["Cache-Control"] = "no-store"
    return response
