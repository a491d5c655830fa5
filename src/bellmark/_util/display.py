"""Jupyter's display hook: the one place where a lower layer calls up to the views."""


class Displayed:
    """A model or a result that a notebook shows as a picture and a table."""

    def _repr_html_(self) -> str:
        from bellmark.views.notebooks import as_html

        return as_html(self)
