"""From a data file to a report, in a real browser. JAXSFS_SCREENSHOTS names a folder for a picture of each page."""

import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

EXAMPLES = Path(__file__).parents[2] / "examples"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SLOW = 120_000  # milliseconds

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"]) as own,
    ):
        expect.set_options(timeout=15_000)
        yield own


@pytest.fixture
def page(browser, served):
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page, trouble = context.new_page(), []
        context.on("weberror", lambda error: trouble.append(error.error))
        context.on("dialog", lambda dialog: trouble.append(dialog.message))
        page.goto(served[0])
        yield page
    assert not trouble


@pytest.fixture
def other_port():
    """The address of another server on the host, and all that it has been sent."""
    heard = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.requestline}\n{self.headers}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"another server")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", heard
        server.shutdown()


def picture(page, name):
    if folder := os.environ.get("JAXSFS_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def upload(page, field, name, content):
    expect(page.locator(f'select[name="{field}"]')).to_be_visible()
    page.locator(f'input[data-for="{field}"]').set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": content}
    )
    expect(page.locator(f'select[name="{field}"] option:checked')).to_contain_text(name)


def finish(page, step, button=None):
    card = page.locator(f"#{step}")
    if button:
        card.get_by_role("button", name=button).press("Enter")  # a click just after a scroll can land in a frame
    expect(card.locator("[data-state=done], [data-state=failed], [data-state=crashed]")).to_be_visible(timeout=SLOW)
    expect(card.locator("[data-state]")).to_have_attribute("data-state", "done", timeout=500)
    return card


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=f"Download {name}").click()
    return Path(download.value.path()).read_text()


def test_another_port_is_sent_nothing_that_opens_the_server(page, served, other_port):
    (other, heard), (address, folder) = other_port, served
    # A report from someone else, which asks the browser to pass its address on.
    report = f'<meta name="referrer" content="unsafe-url"><img src="{other}picture"><a href="{other}link">away</a>'
    (folder / "shared.html").write_text(report)
    page.get_by_role("link", name="Load loci").click()
    page.reload()
    with page.expect_download() as download:
        page.evaluate("address => { location.href = address }", f"{address}file?path=shared.html")
    assert Path(download.value.path()).read_text() == report
    second = page.context.new_page()
    second.goto(page.url)
    expect(second.locator("main:not(.loading) #spectra")).to_be_visible()  # so its scripts have run too
    second.goto(f"{address}file?path=shared.html&view=1")
    second.get_by_text("away").click()
    page.evaluate("address => { location.href = address }", f"{other}page")
    for tab in (page, second):
        expect(tab.get_by_text("another server")).to_be_visible()
    sent = "\n".join(heard)
    assert "GET /link" in sent and "GET /page" in sent and "GET /picture" not in sent
    assert not page.context.cookies() and "cookie:" not in sent.lower()
    assert urlsplit(address).path.strip("/") not in sent
    assert page.goto(f"http://{urlsplit(address).netloc}/file?path=shared.html").status == 403


@pytest.mark.thorough
def test_from_snps_to_a_report_through_a_bad_file_a_bad_scenario_and_a_cancelled_run(page, served):
    genotypes = (EXAMPLES / "admixture" / "genotypes.snp").read_bytes().replace(b" south ", b" <script> ")
    picture(page, "home")
    page.get_by_label("Name of a new project").fill("three islands")
    page.get_by_role("button", name="Create the project").click()
    upload(page, "data.file", "bad.snp", genotypes.replace(b" 0 ", b" 7 ", 1))
    page.get_by_role("button", name="Save and read the data").click()
    expect(page.locator("#data [data-state] .error")).to_contain_text("bad.snp, line 3: the genotype at locus")
    picture(page, "bad-file")
    upload(page, "data.file", "good.snp", genotypes)
    page.get_by_role("button", name="Save and read the data").click()
    expect(page.locator("#data pre")).to_contain_text("2 = <script> (20)")
    picture(page, "data")

    page.get_by_role("link", name="Next: scenarios").click()
    expect(page.locator("#drawing")).to_be_visible()
    page.get_by_role("button", name="Add a scenario").click()
    events = page.locator('[data-id="events"]').nth(1)
    mixed = "0 sample north\n0 sample pop2\n0 sample island\nt2 split island north pop2 r\nt1 merge north pop2"
    events.fill(mixed.replace("split island", "split iland"))
    expect(page.locator("#fault")).to_contain_text("Scenario 2, line 4: unknown population 'iland'")
    expect(page.locator(".numbers .faulty")).to_have_text("4")
    picture(page, "bad-scenario")
    events.fill(mixed)
    expect(page.locator("#fault")).to_contain_text("add a condition")
    page.locator('[data-id="conditions"]').fill("t2 < t1")
    page.locator('tr[data-name="t2"] input').nth(1).fill("1")
    expect(page.locator("#fault")).to_contain_text("The prior of t2: the prior UN[10,1,0,0] has its lower bound above")
    page.locator('tr[data-name="t2"] input').nth(1).fill("1.000")
    expect(page.locator("#fault")).to_contain_text("The prior of t2: '1.000' could be 1000 or 1")
    expect(page.locator('tr[data-name="t2"]')).to_have_class("faulty")
    page.locator('tr[data-name="t2"] input').nth(1).fill("1,000")
    expect(page.locator("#fault")).to_be_hidden()
    page.reload()  # which keeps the unsaved edits
    expect(page.locator('tr[data-name="t2"] input').nth(1)).to_have_value("1,000")
    expect(page.locator("#drawing")).to_be_visible()
    picture(page, "scenarios")
    page.get_by_role("button", name="Save and go on").click()

    page.get_by_label("Records").fill("900000")
    expect(page.locator(".command code")).to_contain_text("jaxsfs abc simulate three_islands --out runs/three_islands-")
    page.get_by_role("button", name="Simulate").click()
    expect(page.locator("progress[value]")).to_be_visible(timeout=SLOW)
    address, context = page.url, page.context
    page.close()
    page = context.new_page()
    page.goto(address)
    page.locator("progress[value]").wait_for()
    while not list(served[1].glob("runs/*/table/0*.npz")):
        page.wait_for_timeout(100)
    picture(page, "simulating")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text(re.compile(r"holds [1-9][\d,]+ records"))).to_be_visible()
    kept = {path: path.stat().st_mtime_ns for path in served[1].glob("runs/*/table/0*.npz")}
    picture(page, "cancelled")
    page.get_by_label("Records").fill(str(wanted := int(max(kept).stem[-9:]) + 100))
    expect(finish(page, "simulate", "Resume")).to_contain_text(f"holds {wanted:,} records")
    assert kept == {path: path.stat().st_mtime_ns for path in kept}

    page.get_by_role("link", name="4 Analyse").click()
    expect(finish(page, "check", "Check")).to_contain_text("look like simulations from the prior")
    for step, button in (("choose", "Choose"), ("estimate", "Estimate")):
        page.locator(f"#{step} summary").press("Enter")
        page.locator(f"#{step}").get_by_label("Use DIYABC-RF's own forests").press("Space")  # which need no compiling
        if step == "estimate":
            page.get_by_label("Parameters or expressions").fill("r")
        finish(page, step, button)
        expect(page.locator("#estimate select")).to_have_value("2")  # the winner
    expect(page.locator("#choose")).to_contain_text("The best is scenario 2")
    expect(page.locator("#estimate")).to_contain_text("--scenario 2 --target r --classic")
    finish(page, "run", "Make the report")
    assert "The best is scenario 2" in downloaded(page, "report.html")
    expect(page.frame_locator("#run iframe").locator("h1")).to_contain_text("Scenario choice")
    picture(page, "analyse")

    page.get_by_role("link", name="Pseudo-observed data").click()
    page.locator("select[name=scenario]").select_option("2")
    page.locator('[name="set:2:r"]').fill("0.25")
    expect(finish(page, "dataset", "Make the data")).to_contain_text("r=0.25")
    assert "IND SEX POP" in downloaded(page, "pseudo-1.snp")
    picture(page, "pseudo")


@pytest.mark.thorough
def test_from_loci_to_a_report_a_surface_and_outliers(page):
    from tests.reference.peers import msprime_counts

    rows = (f"<b>{i}</b>,4,{a},{b},{c}\n" for i, (a, b, c) in enumerate(msprime_counts(4, 60, 2, 0)))
    page.get_by_role("link", name="Load loci").click()
    upload(page, "input", "loci.csv", "".join(["locus,n,S1,S2,S3\n", *rows]).encode())
    expect(finish(page, "spectra", "Read the loci")).to_contain_text("60 loci")
    for step in ("fit", "outliers"):
        page.locator(f"#{step}").get_by_label("Tree balance").fill("0")
    expect(finish(page, "fit", "Fit")).to_contain_text("jaxsfs fit results/spectra-1.csv --beta 0 --report")
    assert "<img" in downloaded(page, "fit-1.html")
    page.locator("#scan [name=theta]").fill("1:5:9")
    expect(finish(page, "scan", "Draw the surface").locator("img")).not_to_have_js_property("naturalWidth", 0)
    expect(finish(page, "outliers", "Find outliers")).to_contain_text("Found 0 outliers")
    picture(page, "loci")


def test_a_project_that_the_forms_cannot_hold_is_edited_as_text(page, served):
    shutil.copytree(EXAMPLES / "islands", served[1] / "islands")
    page.reload()
    page.get_by_role("link", name="Open islands").click()
    expect(finish(page, "data", "Read the data")).to_contain_text("30 microsatellites")
    page.get_by_role("link", name="2 Scenarios").click()
    area, original = page.locator("textarea"), (EXAMPLES / "islands" / "project.toml").read_text()
    area.fill(original.replace("t merge west east", "t merge west"))
    expect(page.locator(".numbers .faulty")).to_have_text(str(original.splitlines().index("t merge west east") + 1))
    picture(page, "text")
    area.fill(edited := original.replace("west 2000", "west 3000"))
    page.get_by_role("button", name="Save and go on").click()
    expect(page.locator("#simulate")).to_be_visible()
    assert (served[1] / "islands" / "project.toml").read_text() == edited
