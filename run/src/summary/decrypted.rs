//! Takes what a Terragrunt unit has decrypted out of its summary, whether or not its module calls that sensitive.

use tfwave_terragrunt::Secrets;

use super::Summary;

impl Summary {
    pub(super) fn hide(&mut self, secrets: &Secrets) {
        let hide = |text: &mut String| *text = secrets.hide(text).into_owned();
        for entry in &mut self.entries {
            hide(&mut entry.address);
            hide(entry.headline.to_mut());
            entry.diff = entry.diff.reworded(|line| secrets.hide(line));
        }
        for finding in self.drift.iter_mut().flat_map(|drift| &mut drift.findings) {
            hide(&mut finding.address);
            finding.diff = finding.diff.reworded(|line| secrets.hide(line));
            for attribute in &mut finding.attributes {
                hide(&mut attribute.path);
                attribute.hide_if(|json| secrets.hide(json) != json);
            }
        }
        for shown in &mut self.explained {
            shown.value = shown.value.reworded(|line| secrets.hide(line));
        }
        self.deferred.iter_mut().for_each(|deferred| hide(&mut deferred.address));
    }
}
