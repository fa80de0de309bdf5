// The API's page: each route with its fields, and a box to try it in.

import { byId, call, element, send } from "./common.js";

function fieldList(schema) {
  const items = Object.entries(schema.properties ?? {}).map(([name, field]) => element("li", {},
    element("code", {}, name),
    schema.required?.includes(name) ? " (required) " : " ",
    field.description ?? ""));
  return element("ul", {}, ...items);
}

function route(api, path, method, operation) {
  const reference = operation.requestBody?.content["application/json"].schema.$ref;
  const schema = reference && api.components.schemas[reference.split("/").pop()];
  const body = element("textarea", { rows: 4, value: JSON.stringify(schema?.examples?.[0] ?? {}) });
  const reply = element("pre", { ariaLive: "polite" });
  const onclick = async () => {
    reply.textContent = "Sending…";
    reply.textContent = await send(`.${path}`, schema && body.value)
      .then(({ status, text }) => `${status}\n${text}`, (error) => error.message);
  };
  return element("section", {},
    element("h2", {}, `${method.toUpperCase()} ${path}`),
    element("p", {}, operation.description ?? ""),
    ...(schema ? [fieldList(schema), element("label", {}, "Body", body)] : []),
    element("button", { type: "button", onclick }, "Send"),
    reply);
}

call("openapi.json").then(
  (api) => byId("routes").append(...Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => route(api, path, method, operation)))),
  (error) => { byId("problem").textContent = error.message; },
);
