"""Open the browser interface, for the files in one folder."""

from argparse import ArgumentParser, Namespace

from jaxsfs.cli.output import Outcome, print_outcome
from jaxsfs.cli.parsing import whole_number


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default=".", metavar="FOLDER", help="the working folder (default: this one)"
    )
    parser.add_argument("--port", type=whole_number, default=0, metavar="N", help="default: any that is free")
    parser.add_argument("--no-browser", dest="browser", action="store_false", help="only print the address")
    parser.add_argument("--max-upload", type=whole_number, default=2000, metavar="MB", help="default: 2000")


def run(args: Namespace) -> Outcome:
    from jaxsfs.web.server import Server

    server = Server(args.folder, port=args.port, upload_megabytes=args.max_upload)
    lines = [f"Open {server.url}", f"The working folder is {server.folder}. Ctrl-C stops the server; jobs go on."]
    print_outcome(Outcome({"url": server.url, "folder": str(server.folder)}, lines), as_json=args.json)
    server.run(browser=args.browser)
    raise KeyboardInterrupt  # the only way in which it stops
