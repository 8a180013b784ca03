"""`readme` rewrites the README's table. `compare PROFILE` checks a rerun, and fails if a row disagrees."""

import argparse
import sys

import pandas as pd

from vikrepro.report.compare import NOISE_IMAGES, compare
from vikrepro.report.records import read_records, scoreboard
from vikrepro.report.tables import with_headline
from vikrepro.study.settings import project_root
from vikrepro.study.workspace import results_root, write_text


def main(arguments: list[str]) -> None:
    """Run one command."""
    parser = argparse.ArgumentParser("python -m vikrepro.report", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("readme").set_defaults(profile="paper")
    commands.add_parser("compare").add_argument("profile", choices=NOISE_IMAGES)
    options = parser.parse_args(arguments)
    board = scoreboard(read_records(results_root() / options.profile))
    if options.command == "readme":
        readme = project_root() / "README.md"
        write_text(readme, with_headline(readme.read_text("utf-8"), board))
        return
    reference = pd.read_csv(project_root() / "results" / "reference" / f"{options.profile}.csv", index_col="id")
    table = compare(board, reference, NOISE_IMAGES[options.profile])
    print(table.to_string(float_format="{:.2f}".format, na_rep=""), end="\n\n")
    print(", ".join(f"{outcome}: {count}" for outcome, count in table["outcome"].value_counts().items()))
    if not table["outcome"].isin(["agrees", "not run"]).all():
        sys.exit(1)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except FileNotFoundError as error:
        sys.exit(str(error))
