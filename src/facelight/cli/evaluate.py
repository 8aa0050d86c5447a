"""Measure recognition or relighting on a data set of real photos."""

import argparse
import json
from pathlib import Path

from facelight.cli import options
from facelight.cli.output import Problems, print_table, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    tasks = parser.add_subparsers(dest="task", metavar="TASK", required=True)
    recognition = tasks.add_parser("recognition", help="percent recognised, by subset of lights")
    recognition.add_argument("data", type=Path, help="Extended Yale B, CMU-PIE or Multi-PIE")
    recognition.add_argument(
        "--method",
        action="append",
        metavar="NAME",
        help="only this row of the table; may be repeated (default: all)",
    )
    relighting = tasks.add_parser("relighting", help="MSE, DSSIM and LPIPS against real photos")
    relighting.add_argument("data", type=Path, help="Extended Yale B, Multi-PIE, or a CSV of pairs")
    options.add_engine(relighting)
    for task in (recognition, relighting):
        task.add_argument("--json", action="store_true", help="print JSON")
        task.add_argument("--report", type=Path, metavar="FILE", help="write an HTML report")
        options.add_overwrite(task)


def run(args: argparse.Namespace) -> int:
    options.check_outputs(args, args.report)
    with options.needing("evaluate"):
        from facelight.evaluation.recognition import evaluate_recognition
        from facelight.evaluation.relighting import evaluate_relighting
        from facelight.evaluation.report import write_report

    problems = Problems()
    if args.task == "recognition":
        results = evaluate_recognition(args.data, args.method, problems)
    else:
        results = evaluate_relighting(args.data, options.engine_of(args), problems)
    if problems.count:
        results.notes.append(f"{problems.count} files or sittings were passed over.")
    if args.json:
        print(json.dumps(results.as_json(), indent=2))
    else:
        print(printable(results.title))
        print_table(results.table())
        for note in results.notes:
            print(printable(note))
    if args.report:
        write_report(results, args.report)
    return problems.status
