"""The examples of README.md and docs/sessions.md, for a user whom PHP logged in."""

import asyncio
import subprocess

import pytest

from pages import ROOT, blocks
from php_data.programs import Site, ids

(ID,) = ids(1)
LOG_IN = "visit($data, fn () => !$_SESSION = ['user' => new User(1, 'admin', 'Zoë'), 'cart' => []])"


@pytest.fixture
def site(start):
    site = Site(start, "memcached", (1, 1))
    site.php().run(LOG_IN, ID)
    return site


def examples(site, page, language):
    found = blocks(page, language)
    return [
        text.replace("127.0.0.1:11211,127.0.0.1:11212", site.path)
        for text in found
        if "PhpSessions" in text
    ]


def test_the_readme_names_the_user_in_under_ten_lines(site):
    (example,), scope = examples(site, "README.md", "python"), {}
    assert example.count("\n") < 10
    exec(example, scope)
    with scope["sessions"]:
        assert scope["logged_in_user"]({"PHPSESSID": ID}).name == "Zoë"
        assert scope["logged_in_user"]({}) is None


def test_the_manual(site, capsys):
    blocking, awaiting, moving = examples(site, "docs/sessions.md", "python")
    exec(blocking, scope := {"session_id": ID})
    scope["sessions"].close()
    assert capsys.readouterr().out == "Zoë\n"

    async def main():
        async with scope["sessions"]:
            await scope["add_to_cart"](ID, "fig")

    exec(awaiting, scope)
    asyncio.run(main())
    exec(moving, scope)
    assert len(scope["sessions"].health()) == 3
    (source,) = examples(site, "docs/sessions.md", "js")
    # It must end by itself, with its connections open.
    command = ["node", "-e", f"{source} addToCart('{ID}', 'plum').then(String).then(console.log)"]
    assert subprocess.check_output(command, cwd=ROOT, text=True, timeout=60) == "pear,fig,plum\n"
    assert site.php().fetch([ID])[ID]["cart"] == ["pear", "fig", "plum"]
