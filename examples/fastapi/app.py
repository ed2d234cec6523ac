"""A service beside a PHP site: it knows who is logged in, and shares their cart.

SAVE_PATH=127.0.0.1:11211,127.0.0.1:11212 uvicorn app:app
"""

import os
from typing import Annotated, Any

from fastapi import Cookie, FastAPI, HTTPException

from anyring.clients.asyncio import PhpSessions

SessionId = Annotated[str | None, Cookie(alias="PHPSESSID")]

app = FastAPI()
sessions = PhpSessions("memcached", os.environ["SAVE_PATH"])


@app.get("/me")
async def me(session_id: SessionId = None) -> dict[str, Any]:
    session = await sessions.get(session_id)
    if not session or "user" not in session:
        raise HTTPException(401)
    return {"name": session["user"].name, "cart": session["cart"]}


@app.post("/cart/{item}")
async def add_to_cart(item: str, session_id: SessionId = None) -> list[str]:
    async with sessions.edit(session_id) as session:
        if not session or "user" not in session:
            raise HTTPException(401)
        cart: list[str] = session["cart"]
        cart.append(item)
    return cart
