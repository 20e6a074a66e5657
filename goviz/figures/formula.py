"""A loss's formula as MathML, with places for the values that the stage fills in."""

from html import unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from goviz.config.cards import Card
from goviz.protocol.scenes import MathElement

# A stored run brings its own card, so nothing that could link, load or restyle is let through.
ATTRIBUTES = {"accent", "columnalign", "displaystyle", "form", "mathvariant", "movablelimits", "stretchy", "width"}


def formula_of(card: Card) -> MathElement | None:
    if not card.formula:
        return None
    latex = card.formula
    for name in card.hyperparameters:
        latex = latex.replace(f"<{name}>", rf"{{\text{{<{name}>}}}}")
    try:
        return _math(convert_to_element(rf"\begin{{align*}}{latex}\end{{align*}}"), card)
    except Exception:  # the converter's errors have no common base
        return MathElement("math", {}, "", "", [MathElement("mtext", {}, card.formula, "", [])])


def _math(element: Element, card: Card) -> MathElement:
    text = unescape(element.text or "").replace("^", "ˆ")  # a text font's caret is as large as a letter
    setting = next((name for name in card.hyperparameters if text == f"<{name}>"), "")
    attributes = {name: value for name, value in element.attrib.items() if name in ATTRIBUTES}
    if text == "‖":  # Firefox would space it as "is parallel to"
        attributes |= {"lspace": "0", "rspace": "0"}
    return MathElement(element.tag, attributes, text, setting, [_math(child, card) for child in element])
