"""A service beside a PHP site: it logs users in and out, and shares the cart and the cache.

SERVERS=127.0.0.1:11211,127.0.0.1:11212 PASSWORD=... uvicorn app:app
"""

import os
from secrets import compare_digest
from typing import Annotated, Any

from fastapi import Body, Cookie, FastAPI, HTTPException, Response

from anyring.clients.asyncio import HashClient, PhpSessions
from anyring.clients.values import PhpObject

Field = Annotated[str, Body()]
SessionId = Annotated[str | None, Cookie(alias="PHPSESSID")]

app = FastAPI()
sessions = PhpSessions("memcached", os.environ["SERVERS"])
cache = HashClient(os.environ["SERVERS"].split(","), scheme="libmemcached", values="php-memcached")


def is_valid(name: str, password: str) -> bool:
    """Stands for the site's own check of a user's password."""
    expected = os.environ.get("PASSWORD", "")
    return bool(name and expected) and compare_digest(password.encode(), expected.encode())


@app.post("/login")
async def log_in(name: Field, password: Field, response: Response, old_id: SessionId = None) -> str:
    if not is_valid(name, password):
        raise HTTPException(401)
    # Somebody else may know the id that the visitor came with.
    await sessions.destroy(old_id)
    new_id = await sessions.create({"user": PhpObject("User", {"name": name}), "cart": []})
    response.set_cookie("PHPSESSID", new_id, httponly=True, samesite="lax")
    return name


@app.post("/logout")
async def log_out(response: Response, session_id: SessionId = None) -> bool:
    response.delete_cookie("PHPSESSID")
    return await sessions.destroy(session_id)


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
