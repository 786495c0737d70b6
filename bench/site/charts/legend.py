"""What tells lines apart without colour, in a drawing and in its legend."""

# Vega's name for each shape, and the character that stands for it in a legend.
SHAPES = {
    "circle": "●",
    "square": "■",
    "triangle-up": "▲",
    "diamond": "◆",
    "triangle-down": "▼",
    "cross": "✚",
    "triangle-right": "►",
    "triangle-left": "◄",
}
DASHES = [[1, 0], [6, 2], [2, 2], [8, 2, 2, 2], [4, 4], [1, 3], [10, 3], [6, 2, 1, 2]]
