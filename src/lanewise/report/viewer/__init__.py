"""The viewer: one page that shows a timed run. The page's own source is in page/. It is imported only when wanted."""

from typing import TYPE_CHECKING

from lanewise.model.result import TimedResult

if TYPE_CHECKING:
    from lanewise.report.viewer.outputs import Outputs


def viewer_for(html: object, window: object, perfetto: object, clock_mhz: float, flag: str = "--") -> "Outputs | None":
    """Nothing, unless one of the three is given. `flag` stands before an option's name in messages."""
    if html is None and window is None and perfetto is None:
        return None
    from lanewise.report.viewer.outputs import Outputs

    return Outputs(html, window, perfetto, clock_mhz, flag)


def overview(result: TimedResult) -> str:
    """For a notebook."""
    from lanewise.report.viewer.devices import profiles_of
    from lanewise.report.viewer.html import in_a_frame
    from lanewise.report.viewer.model import Page, Run

    return in_a_frame(Page([Run(result.kernel, "", profiles_of(result))]))
