import type { JSX } from "preact";
import type { WhyView } from "../../api/views.js";
import { BatchLink } from "./batches.js";
import { Said } from "./layout.js";

/** The server's reason, without the state that it begins with. The batches that it names are links. */
export function WhyText({ why }: { why: WhyView }): JSX.Element {
  const parts = why.text.replace(/^\w+: /, "").split(/(?<=\bbatch )(b\d+)\b/);
  return (
    <span>
      {parts.map((part, index) =>
        index % 2 === 1 ? <BatchLink batch={part} /> : <Said text={part} />,
      )}
    </span>
  );
}
