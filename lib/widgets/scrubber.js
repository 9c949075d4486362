// The browser's side of `Scrubber`: a click or a drag on the bar sets the step, and a click on a mark its own.

function render({ model, el }) {
  const moveTo = (step) => {
    model.set("step", step);
    model.save_changes();
  };
  const moveToPointer = (event) => {
    const box = el.querySelector(".ae-bar").getBoundingClientRect();
    const share = Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
    moveTo(Math.round(share * model.get("span")));
  };
  const place = () => el.style.setProperty("--ae-at", model.get("step") / model.get("span"));
  const draw = () => (el.innerHTML = model.get("html"));

  el.onpointerdown = (event) => {
    if (event.target.dataset.step) return moveTo(Number(event.target.dataset.step));
    if (!event.target.closest(".ae-track")) return;
    el.setPointerCapture(event.pointerId);
    moveToPointer(event);
  };
  el.onpointermove = (event) => el.hasPointerCapture(event.pointerId) && moveToPointer(event);
  model.on("change:html", draw);
  model.on("change:step", place);
  model.on("change:span", place);
  draw();
  place();
}

export default { render };
