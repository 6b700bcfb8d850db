// A page that is opened from disk may not read the file beside it, so it asks for it.
const picked = new Promise((done) => (part("model").onchange = (event) => done(event.target.files[0])));
const loading = fetch("model.onnx")
  .then((reply) => (reply.ok ? reply : Promise.reject()))
  .catch(() => ((part("pick").hidden = false), picked))
  .then(async (model) => ort.InferenceSession.create(await model.arrayBuffer()));
