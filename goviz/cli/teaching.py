"""The commands that hand the course out."""

import argparse

from goviz.phrases import counted, tell


def site(arguments: argparse.Namespace) -> None:
    from goviz.lessons.course import read_course
    from goviz.site.building import build_site

    course = read_course(arguments.lessons)
    size, notes = build_site(arguments.folder, course, arguments.images, arguments.answers)
    for note in notes:
        tell(note)
    print(f"Wrote {counted(len(course.lessons), 'lesson')} to {arguments.folder} ({size / 1e6:.0f} MB).")
    print(f'To look at it: python -m http.server --bind 127.0.0.1 --directory "{arguments.folder}"')


def lessons(arguments: argparse.Namespace) -> None:
    from goviz.lessons.course import copy_shipped

    copy_shipped(arguments.folder)
    print(f'Edit the files, and see them with: goviz app --lessons "{arguments.folder}"')
