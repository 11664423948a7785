package timeline

import "encoding/json"

// Plain returns the series in the one form that every collector parses.
func (series *Series) Plain() (string, error) {
	plain := struct {
		Name     string            `json:"metricname"`
		App      string            `json:"appid"`
		Instance string            `json:"instanceid,omitempty"`
		Host     string            `json:"hostname"`
		Start    int64             `json:"starttime"`
		Units    string            `json:"units,omitempty"`
		Type     string            `json:"type,omitempty"`
		Metadata map[string]string `json:"metadata,omitempty"`
		Points   json.RawMessage   `json:"metrics"`
	}{
		Name:     series.Name,
		App:      series.App,
		Instance: series.Instance,
		Host:     series.Host,
		Start:    series.Start,
		Units:    series.Units,
		Type:     series.Type,
		Points:   []byte(series.Points),
	}
	if series.SkipAggregation {
		plain.Metadata = map[string]string{"skipAggregation": "true"}
	}
	text, err := json.Marshal(plain)
	return string(text), err
}
