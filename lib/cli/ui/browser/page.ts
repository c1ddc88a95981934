// What runs in the browser. Turbo turns links and forms into quick visits; every view is rendered by the server.
import { config } from "@hotwired/turbo";
import "./controls.ts";
import "./keys.ts";
import "./live.ts";

config.drive.progressBarDelay = 150;
