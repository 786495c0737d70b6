"""Charts come in two kinds.

Bars (`bars`) are rows of HTML, so that names wrap and a reader can hide rows. Lines and points are
planned in `plots`, laid out in `geometry`, drawn once by `altair_svg`, kept by `store`, and given
their words by `captions`. `previews` makes the picture that a link to a page shows.
"""
