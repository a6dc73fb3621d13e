"""Sphinx's settings for `make docs`. The source is the repository's root, so links suit both."""

project = html_title = "ensel"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_external_toc"]
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md"]
exclude_patterns = [".*"]  # Saves a walk through the virtual environments.
external_toc_path = "docs/toc.yml"
myst_heading_anchors = 3

autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator",
    # scikit-learn's own, whose docstrings link into its manual.
    "exclude-members": "score, get_metadata_routing, set_fit_request, set_score_request",
}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_use_rtype = False

html_theme = "furo"
toc_object_entries_show_parents = "hide"
html_show_copyright = False
html_copy_source = False
