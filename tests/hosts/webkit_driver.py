"""Opens a page in WebKit, and prints what its viewer shows as JSON. It runs in WebKit's Python."""

import sys

import gi

gi.require_version("WebKit2", "4.1")
from gi.repository import GLib, Gtk, WebKit2  # noqa: E402

#: Empty until the viewer has drawn a picture, or has something to say.
READ = """(() => {
  const viewer = document.querySelector(".partsort");
  const message = viewer?.querySelector(".message").textContent;
  if (!message && !viewer?.querySelector(".captions").textContent) return "";
  if (!message && viewer.getAttribute("aria-busy") === "true") return "";
  const picture = viewer.querySelector("canvas").toDataURL();
  return JSON.stringify({ message, picture, frame: viewer.querySelector("[type=range]").value });
})()"""


def print_when_ready(view, result):
    if state := view.evaluate_javascript_finish(result).to_string():
        print(state)
        Gtk.main_quit()
    else:
        GLib.timeout_add(200, ask)


def ask():
    view.evaluate_javascript(READ, -1, None, None, None, print_when_ready)


view, window = WebKit2.WebView(), Gtk.Window(default_width=800, default_height=640)
window.add(view)
window.show_all()
view.load_uri(sys.argv[1])
GLib.timeout_add(int(sys.argv[2]), ask)
Gtk.main()
