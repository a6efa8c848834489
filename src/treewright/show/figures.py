"""Figures in words: counts, shares, errors and means."""

import math

FIGURE_NAMES = {"auc": "AUC", "rmse": "RMSE", "mae": "MAE", "r2": "R squared", "cost": "cost per row"}


def rounded(number: float, digits: int = 5) -> str:
    """To so many significant digits, but a large number is written out whole."""
    return f"{number:.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number:.{digits}g}"


def amount(rows: float, thousands: str = "") -> str:
    return f"{rows:{thousands}.1f}".removesuffix(".0")


def percent(share: float, decimals: int = 0) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0.001 <= share < 0.0095 or 0.99 < share <= 0.999:
        return f"{share:.1%}"
    return "<0.1%" if 1e-9 < share < 0.001 else ">99.9%" if 0.999 < share < 1 - 1e-9 else f"{share:.{decimals}%}"


def error_text(error: float, is_numeric: bool) -> str:
    return rounded(error) if is_numeric else f"{error:.2%}"


def figure_name(figure: str) -> str:
    if figure.startswith("training_"):
        return f"training {figure_name(figure.removeprefix('training_'))}"
    return FIGURE_NAMES.get(figure, figure)


def figure_text(figure: str, value: float) -> str:
    if math.isnan(value):
        return "-"
    figure = figure.removeprefix("training_")
    if figure == "error":
        return f"{value:.2%}"
    if figure in ("precision", "recall"):
        return f"{value:.1%}"
    if figure in ("size", "rows", "predicted"):
        return amount(value, ",")
    return f"{value:.3f}" if figure in ("auc", "r2", "f1") else rounded(value, 4)
