"""The course's lessons, as pages of the app."""

from functools import partial

import streamlit as st

from goviz import GovizError
from goviz.figures.exports import FORMATS
from goviz.hosts.streamlit.text import problem
from goviz.hosts.streamlit.widgets import widget
from goviz.lessons.course import Course, Lesson, read_course
from goviz.lessons.rendering import Host, render

APP = Host(address_of="/{}".format, stage_options={"formats": FORMATS}, with_answers=True)


def lesson_pages() -> list[st.Page]:
    """They are read at each visit, so that an edit shows after a reload."""
    try:
        course = read_course()
    except (GovizError, OSError) as error:
        return [st.Page(partial(problem, str(error)), title="The lessons cannot be read", url_path="lessons")]
    return [_page(lesson, course) for lesson in course.lessons]


def _page(lesson: Lesson, course: Course) -> st.Page:
    title = f"{lesson.title} ({lesson.subtitle})" if lesson.subtitle else lesson.title or lesson.path.name
    return st.Page(partial(_show, lesson, course), title=title, url_path=lesson.name)


def _show(lesson: Lesson, course: Course) -> None:
    if asked := widget("lesson", render(lesson, course, APP), on_go_change=lambda: None).go:
        for other in course.lessons:
            if other.name == asked["name"]:
                st.switch_page(_page(other, course), query_params={"present": "1"} if asked["presenting"] else {})
