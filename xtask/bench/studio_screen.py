"""Starts the studio on a folder, and prints how soon Chromium shows it and how well it scrolls."""

import json
import os
import shutil
import subprocess
import sys
from time import perf_counter

from playwright.sync_api import sync_playwright

LOADED = "[...document.querySelectorAll('.tile img')].map((image) => image.naturalWidth > 0)"
SCROLL = """async () => {
    const [gaps, frame] = [[], () => new Promise(requestAnimationFrame)];
    for (let last = await frame(); gaps.length < 200; ) {
        document.getElementById("grid").scrollTop += 40;
        const now = await frame();
        gaps.push((now - last) / 1000);
        last = now;
    }
    return gaps.sort((a, b) => a - b)[190];
}"""


def main() -> None:
    command = [os.environ["PURR"], "studio", sys.argv[1], "--port", "0", "--json"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start, seen = perf_counter(), {}
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                page.goto(json.loads(server.stdout.readline())["url"], wait_until="commit")
                for moment, test in (("first", "some"), ("screenful", "every")):
                    while not page.evaluate(f"{LOADED}.{test}(Boolean)"):
                        page.wait_for_timeout(10)
                    seen[moment] = perf_counter() - start
                seen["frame"] = page.evaluate(SCROLL)
            finally:
                server.kill()
    print(json.dumps(seen))


if __name__ == "__main__":
    main()
