import type { JSX } from "preact";
import type { JobView } from "../../api/views.js";
import { safeText } from "../../core/safe-text.js";
import { projectNames } from "../../wording/job.js";
import { UNKNOWN } from "../format.js";
import { JobLink } from "./marks.js";
import type { Column } from "./table.js";

/** The columns that say which job a row is about, and tell it from every other of these rows. */
export function jobColumns<Row>(rows: Row[], jobOf: (row: Row) => JobView): Column<Row>[] {
  const projects = projectNames(rows.map(jobOf));
  const projectCell = (row: Row): JSX.Element => {
    const { project } = jobOf(row);
    return (
      <span class="name" title={safeText(project)}>
        {safeText(projects.get(project) ?? UNKNOWN)}
      </span>
    );
  };
  const name: Column<Row> = {
    title: "Job",
    kind: "long",
    cell: (row) => <JobLink of={jobOf(row)} />,
  };
  return projects.size === 0 ? [name] : [name, { title: "Project", cell: projectCell }];
}
