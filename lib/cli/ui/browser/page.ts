// What runs in the browser. Turbo turns links and forms into quick visits; every view is rendered by the server.
import { config } from "@hotwired/turbo";
import "./controls.ts";
import "./keys.ts";
import "./live.ts";

config.drive.progressBarDelay = 150;
// Turbo cannot read a link in an SVG, so the browser follows those itself.
document.addEventListener(
  "click",
  (event) => (event.target as Element).closest("svg a") && event.stopPropagation(),
  true,
);
