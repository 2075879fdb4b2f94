"""Behind a real nginx, under a path prefix."""

import asyncio
import os
import shutil
from contextlib import asynccontextmanager

import pytest

from tests.support.daemon import Daemon, free_port, until

CONFIG = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port};
        location /captions/ {{
            proxy_pass {upstream};
            proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
        }}
    }}
}}
"""


@asynccontextmanager
async def nginx(folder, port, upstream):
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "install nginx: sudo apt install nginx-light"
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, upstream=upstream))
    process = await asyncio.create_subprocess_exec(program, "-p", folder, "-c", "nginx.conf", "-e", "stderr")
    try:
        yield
    finally:
        process.terminate()
        await process.wait()


@pytest.mark.parametrize("path", ["/", ""], ids=["prefix removed", "prefix kept"])
async def test_a_proxy_that_does_not_say_it_is_one_still_needs_the_code(tmp_path, path):
    port = free_port()
    public = f"http://localhost:{port}/captions/"
    async with (
        Daemon(tmp_path, "--public-url", public) as daemon,
        nginx(tmp_path, port, daemon.url.rstrip("/") + path),
    ):
        daemon.url = public
        await until(daemon.answers)
        assert f"ws://localhost:{port}" in (await daemon.get("")).headers["content-security-policy"]
        for route in ("v1/rooms/main", "metrics"):
            assert (await daemon.get(route)).status_code == 401
            assert (await daemon.get(route, headers=daemon.as_operator)).status_code == 200
        about = (await daemon.get("v1/rooms/main", headers=daemon.as_operator)).json()
        assert about["link"] == f"{public}?room=main&code={about['code']}"
        captions = f"v1/rooms/main/captions?code={about['code']}"
        async with daemon.socket(captions, origin=f"http://localhost:{port}") as viewer:
            await daemon.say("one")
            await viewer.next("final", text="one")
