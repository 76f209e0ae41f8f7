"""Write TextGrids and ELAN files, without pstrain's own code."""

from xml.sax.saxutils import escape, quoteattr


def short_textgrid(path, tiers, start=0, end=5):
    """Each tier is a name with a list of (start, end, text)."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", start, end, "<exists>"]
    lines.append(len(tiers))
    for name, intervals in tiers.items() if isinstance(tiers, dict) else tiers:
        lines += ['"IntervalTier"', f'"{name}"', start, end, len(intervals)]
        for low, high, text in intervals:
            lines += [low, high, '"' + text.replace('"', '""') + '"']
    path.write_text("\n".join(map(str, lines)), "utf-8")  # with no final line break
    return path


class Elan:
    """A document with only what the schema demands."""

    def __init__(self):
        self.media, self.slots, self.tiers, self.n_annotation = [], [], [], 0

    def link(self, url, origin=None, mime="audio/x-wav"):
        offset = "" if origin is None else f' TIME_ORIGIN="{origin}"'
        self.media.append(f'<MEDIA_DESCRIPTOR MEDIA_URL="{url}" MIME_TYPE="{mime}"{offset}/>')

    def slot(self, ms=None):
        value = "" if ms is None else f' TIME_VALUE="{ms}"'
        self.slots.append(f'<TIME_SLOT TIME_SLOT_ID="ts{len(self.slots)}"{value}/>')
        return f"ts{len(self.slots) - 1}"

    def tier(self, name, parent=None, participant=None, kind="default-lt"):
        traits = {"TIER_ID": name, "PARENT_REF": parent, "PARTICIPANT": participant}
        attributes = " ".join(f"{key}={quoteattr(x)}" for key, x in traits.items() if x)
        self.tiers.append([f'<TIER LINGUISTIC_TYPE_REF="{kind}" {attributes}>'])

    def _add(self, tag, attributes, text):
        self.n_annotation += 1
        name = f"a{self.n_annotation}"
        value = f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE>"
        element = f'<{tag} ANNOTATION_ID="{name}" {attributes}>{value}</{tag}>'
        self.tiers[-1].append(f"<ANNOTATION>{element}</ANNOTATION>")
        return name

    def timed(self, start, end, text):
        """Add to the last tier. A time is in milliseconds, or None, or a slot's name."""
        first, last = (x if isinstance(x, str) else self.slot(x) for x in (start, end))
        slots = f'TIME_SLOT_REF1="{first}" TIME_SLOT_REF2="{last}"'
        return self._add("ALIGNABLE_ANNOTATION", slots, text)

    def child(self, parent, text, after=None):
        previous = f' PREVIOUS_ANNOTATION="{after}"' if after else ""
        return self._add("REF_ANNOTATION", f'ANNOTATION_REF="{parent}"{previous}', text)

    def save(self, path, encoding="utf-8"):
        lines = [f'<?xml version="1.0" encoding="{encoding}"?>', "<ANNOTATION_DOCUMENT>"]
        lines += ["<LICENSE>CC BY</LICENSE>", "<HEADER>", *self.media, "<PROPERTY>x</PROPERTY>"]
        lines += ["</HEADER>", "<TIME_ORDER>", *self.slots, "</TIME_ORDER>"]
        for tier in self.tiers:
            lines += [*tier, "</TIER>"]
        path.write_text("\n".join([*lines, "</ANNOTATION_DOCUMENT>"]), encoding)
        return path
