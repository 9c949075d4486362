// The browser's side of `Cameras`: it shows the images, and reports where the pointer is and where it clicks.

function part(parent, tag, className) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

function makeTile(model, parent, name) {
  const node = part(parent, "div", "ae-tile");
  const image = part(node, "img", "");
  const drawing = part(node, "div", "ae-drawing");
  const label = part(node, "button", "ae-tag");
  const pixel = part(node, "span", "ae-pixel");
  node.dataset.camera = image.alt = label.textContent = name;
  label.title = `Enlarge ${name}`;

  const pixelAt = (event) => {
    const box = image.getBoundingClientRect();
    const [left, top, zoom] = model.get("window");
    const u = left + (((event.clientX - box.left) / box.width) * image.naturalWidth) / zoom;
    const v = top + (((event.clientY - box.top) / box.height) * image.naturalHeight) / zoom;
    return [u, v].map((each) => Math.max(0, Math.round(10 * each) / 10));
  };
  const enlarge = () => {
    model.set("large", name);
    model.save_changes();
  };
  image.onload = () => node.style.setProperty("--ae-aspect", image.naturalWidth / image.naturalHeight);
  image.onpointermove = (event) => (pixel.textContent = pixelAt(event).map(Math.round).join(", "));
  image.onpointerleave = () => (pixel.textContent = "");
  image.onclick = (event) => {
    if (model.get("pointable").includes(name)) model.send({ camera: name, pixel: pixelAt(event) });
    else enlarge();
  };
  image.draggable = false;
  label.onclick = enlarge;
  return { node, image, drawing };
}

function render({ model, el }) {
  const tiles = new Map();
  const decorate = () => {
    el.dataset.stale = model.get("stale");
    for (const [name, { node, drawing }] of tiles) {
      node.classList.toggle("ae-large", name === model.get("large"));
      node.classList.toggle("ae-pointable", model.get("pointable").includes(name));
      drawing.innerHTML = model.get("drawings")[name] ?? "";
    }
  };
  const show = (images) => {
    for (const [name, { node, image }] of tiles) {
      URL.revokeObjectURL(image.src);
      if (name in images) continue;
      node.remove();
      tiles.delete(name);
    }
    for (const [name, bytes] of Object.entries(images)) {
      if (!tiles.has(name)) tiles.set(name, makeTile(model, el, name));
      tiles.get(name).image.src = URL.createObjectURL(new Blob([bytes], { type: "image/jpeg" }));
    }
    el.style.setProperty("--ae-columns", Math.min(Math.max(tiles.size - 1, 2), 5));
    decorate();
  };
  model.on("change:images", () => show(model.get("images")));
  for (const trait of ["large", "pointable", "drawings", "stale"]) model.on(`change:${trait}`, decorate);
  show(model.get("images"));
  return () => show({});
}

export default { render };
