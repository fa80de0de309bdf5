// The API's page: each route with its fields, and a box to try it in.

import { button, byId, div, element, span } from "./dom.js";
import { call, send } from "./server.js";

const formatted = (value) => JSON.stringify(value, null, 2);

function fieldList(fields, required = []) {
  return element("dl", {}, ...fields.flatMap(([name, field]) => [
    element("dt", {}, element("code", {}, name), required.includes(name) && span("faint small", " required")),
    element("dd", {}, field.description),
  ]));
}

function route(api, path, method, operation) {
  const reference = operation.requestBody?.content["application/json"].schema.$ref;
  const schema = reference && api.components.schemas[reference.split("/").pop()];
  const example = formatted(schema?.examples?.[0] ?? {});
  const body = element("textarea", { rows: example.split("\n").length, value: example, spellcheck: false });
  const status = element("span", { className: "faint", role: "status" });
  const reply = element("pre", { tabIndex: 0 });
  const onclick = async () => {
    [status.textContent, reply.textContent] = ["Sending…", ""];
    try {
      const answer = await send(`.${path}`, schema && body.value, { "X-Dry-Run": "true" });
      status.textContent = `Status ${answer.status}`;
      reply.textContent = answer.content === undefined ? answer.text : formatted(answer.content);
    } catch (error) {
      status.textContent = error.message;
    }
  };
  const fields = schema ? Object.entries(schema.properties) : (operation.parameters ?? []).map((one) => [one.name, one]);
  return element("details", {},
    element("summary", {}, span("badge", method.toUpperCase()), element("code", {}, path), span("faint", operation.description)),
    div("trial",
      fields.length && fieldList(fields, schema?.required),
      div("stack", schema && element("label", {}, "Body", body),
        div("row", button({ className: "primary", onclick }, "Send"), status), reply)));
}

call("openapi.json").then(
  (api) => byId("routes").append(...Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => route(api, path, method, operation)))),
  (error) => { byId("problem").textContent = error.message; },
);
