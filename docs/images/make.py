"""Makes the manual's pictures again: `python3 docs/images/make.py target/release/gpurt [NAME...]`.

It needs Pillow and Selenium, with chromedriver for view.jpg and Open Image Denoise (docs/quality.md) for knot.jpg.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from selenium.webdriver import Chrome, ChromeOptions, ChromeService
from selenium.webdriver.support.wait import WebDriverWait

import knot

DRIVER = shutil.which("chromedriver") or "chromedriver"
HERE = Path(__file__).parent
TUTORIAL = HERE.parent.parent / "scenes/tutorial"

# The flags for each picture of the tutorial.
STEPS = {
    "solid.png": "--width 100 --height 100",
    "chessboard.png": "--width 104 --height 104",
    "gradient.png": "--width 208 --height 104",
    "normals.png": "",
    "diffuse.jpg": "",
    "materials.jpg": "",
    "lamp.jpg": "",
}


def screenshot(gpurt: str, output: Path) -> None:
    options = ChromeOptions()
    for flag in ["--headless", "--no-sandbox", "--window-size=1180,850"]:
        options.add_argument(flag)
    with subprocess.Popen([gpurt, "view", "--port", "0"], stdout=subprocess.PIPE, text=True) as view:
        try:
            assert view.stdout
            with Chrome(options, ChromeService(DRIVER)) as browser:
                browser.get(view.stdout.readline().strip())
                WebDriverWait(browser, 600).until(lambda page: page.find_element(value="state").text == "Converged")
                browser.save_screenshot(output)
        finally:
            view.kill()


def make(gpurt: str, name: str, folder: Path) -> None:
    exact = folder / "exact.png"

    def render(scene: Path | str, flags: str) -> None:
        subprocess.run([gpurt, "render", scene, "-o", exact, *flags.split()], check=True)

    match name:
        case "view.jpg":
            screenshot(gpurt, exact)
        case "knot.jpg":
            render(knot.write(folder), "--denoise")
        case "spheres.jpg":
            render("spheres", "--width 720 --height 405 --samples 128")
        case _:
            render((TUTORIAL / name).with_suffix(".toml"), STEPS[name])
    Image.open(exact).convert("RGB").save(HERE / name, optimize=True, quality=87, subsampling=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for picture in sys.argv[2:] or [*STEPS, "spheres.jpg", "view.jpg", "knot.jpg"]:
            make(sys.argv[1], picture, Path(scratch))
