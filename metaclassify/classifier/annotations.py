"""The predictions for a whole source, and what is said when they choose nothing."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from metaclassify.classifier.prediction import SCORE_PREFIX, Prediction
from metaclassify.errors import MissingDependencyError, Problem, some_of
from metaclassify.progress import log
from metaclassify.training.calibration import PRECISIONS, Calibration, Choice

if TYPE_CHECKING:
    import pandas

_COLUMNS = ("image", "path", "id", "tags", "labels", "new")


class Annotations(Iterator[Prediction]):
    """What ``annotate`` returns: an iterator of predictions, in the source's order."""

    def __init__(
        self,
        predictions: Callable[[], Iterator[Prediction]],
        choice: Choice,
        index: Sequence[Any],
        problems: list[Problem],
    ) -> None:
        self._predictions, self._choice, self._index = predictions, choice, index
        self._remaining = _warning_if_none(predictions(), choice)
        self.problems = problems
        """The files that were passed over, and why."""

    def __next__(self) -> Prediction:
        return next(self._remaining)

    def to_frame(self) -> pandas.DataFrame:
        """All the predictions as a pandas DataFrame, whether or not a loop has read them.

        The columns are ``image``, ``path``, ``id``, ``tags``, ``labels``, ``new``, and
        ``score:NAME`` for each label. If the source was a DataFrame, its index is kept, so that the
        two can be joined. Otherwise the index is each photo's place in the source.
        """
        try:
            import pandas
        except ImportError as error:
            raise MissingDependencyError("a DataFrame needs pandas; pip install pandas") from error

        rows, scores = [], []
        for prediction in _warning_if_none(self._predictions(), self._choice):
            rows.append([getattr(prediction, column) for column in _COLUMNS])
            scores.append(np.fromiter(prediction.scores.values(), float))
        names = [SCORE_PREFIX + label for label in prediction.scores]
        facts = pandas.DataFrame(rows, columns=_COLUMNS)
        return facts.join(pandas.DataFrame(np.array(scores), columns=names)).set_axis(self._index)


def warn_of_precision(calibration: Calibration, choice: Choice, labels: Sequence[str]) -> None:
    """Name the labels that no score can get chosen at the precision which was asked for."""
    is_ruled_out = np.asarray(calibration.least(choice)) > 1
    if choice.precision is None or calibration.precision_thresholds is None:
        return
    if by_name := [labels[column] for column in calibration.zero_shot]:
        log.warning(
            "No precision can be promised for labels with too few examples, so these are not "
            "chosen: %s",
            some_of(by_name),
        )
    if is_ruled_out.sum() > len(by_name):
        is_ruled_out[list(calibration.zero_shot)] = False
        log.warning(
            "No score reached a precision of %g on held-out photos, so %s. The most is %g.",
            choice.precision,
            "no label is chosen"
            if is_ruled_out.all()
            else f"these are not chosen: {some_of(compress(labels, is_ruled_out))}",
            PRECISIONS[calibration.precision_thresholds <= 1].max(initial=0),
        )


def _warning_if_none(predictions: Iterator[Prediction], choice: Choice) -> Iterator[Prediction]:
    """Passes them on, and says at the end if they suggested nothing."""
    has_labels = has_new = False
    best_score, best_label = -1.0, ""
    for prediction in predictions:
        has_labels, has_new = has_labels or bool(prediction.labels), has_new or bool(prediction.new)
        for label, score in () if has_new else prediction.scores.items():
            if score > best_score and label not in prediction.labels:
                best_score, best_label = score, label
        yield prediction
    if has_new:
        return
    outcome = "No new label is chosen" if has_labels else "No label is chosen for any photo"
    if choice.threshold is not None:
        outcome += f" at a threshold of {choice.threshold:g}"
    elif choice.precision is not None:
        outcome += f" at a precision of {choice.precision:g}"
    best = f" The best score left out is {best_score:.3g}, for {best_label}." * bool(best_label)
    log.warning("%s.%s", outcome, best)
