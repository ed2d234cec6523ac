"""A service beside a PHP site: it knows who is logged in, and shares the cart and the cache.

SERVERS=127.0.0.1:11211,127.0.0.1:11212 uvicorn app:app
"""

import os
from typing import Annotated, Any

from fastapi import Cookie, FastAPI, HTTPException

from anyring.clients.asyncio import HashClient, PhpSessions

SessionId = Annotated[str | None, Cookie(alias="PHPSESSID")]

app = FastAPI()
sessions = PhpSessions("memcached", os.environ["SERVERS"])
cache = HashClient(os.environ["SERVERS"].split(","), scheme="libmemcached", values="php-memcached")


@app.get("/products/{number}")
async def product(number: int) -> Any:
    if (found := await cache.get(f"product:{number}")) is None:
        raise HTTPException(404)
    return found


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
