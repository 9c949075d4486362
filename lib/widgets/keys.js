// The browser's side of `Keys`. It listens on the window, so that it hears a key before JupyterLab does.

const TYPED_IN = "input, textarea, select, .noUi-handle";

function render({ model, el }) {
  const listening = new AbortController();
  const listen = (type, handle) =>
    window.addEventListener(
      type,
      (event) => el.parentElement?.contains(event.target) && handle(event, el.parentElement),
      { capture: true, signal: listening.signal },
    );
  const focus = (area) => {
    area.tabIndex = -1;
    area.focus({ preventScroll: true });
  };

  listen("keydown", (event, area) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.key === "Tab") return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (event.target.closest(TYPED_IN)) {
      // Enter only leaves the box, since what was last typed may not have reached the kernel yet.
      if (key !== "Escape" && (key !== "Enter" || event.target.matches("textarea, select"))) return;
      focus(area);
    } else if (["Enter", " "].includes(key) && event.target.matches("button, summary")) {
      return; // it was reached with Tab, and is pressed as usual
    } else if (model.get("names").includes(key)) {
      model.send({ key, shift: event.shiftKey, scene: model.get("scene") });
    } else if (event.key.length > 1) {
      return;
    }
    // A stray letter stops here too: JupyterLab would take x to cut the cell.
    event.preventDefault();
    event.stopPropagation();
  });
  listen("click", (event, area) => event.isTrusted && !event.target.closest(TYPED_IN) && focus(area));
  // A slider or a choice reports nothing when it is touched at the value that it already shows.
  listen("pointerdown", (event) => {
    const touched = event.target.closest(".slider-container, .ae-editor.widget-toggle-buttons");
    touched?.closest(".ae-field")?.querySelector(":scope > .ae-keep.mod-active")?.click();
  });
  return () => listening.abort();
}

export default { render };
