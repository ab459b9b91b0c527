"""The place at the top of a notebook that its last cell fills."""

from IPython.display import HTML, display, update_display

from evosent.progress import is_live


class FindingsArea:
    """In JupyterLab it is a widget, since a display id does not survive a page reload. A report needs plain HTML."""

    widget = None

    def open(self, html: str) -> None:
        if is_live():
            import ipywidgets

            self.widget = ipywidgets.HTML(html).add_class("jp-RenderedHTMLCommon")
            display(self.widget)
        else:
            display(HTML(html), display_id="findings")

    def fill(self, html: str) -> None:
        if self.widget:
            self.widget.value = html
        else:
            update_display(HTML(html), display_id="findings")
